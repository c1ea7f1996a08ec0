# Where

variable "project_id" {
  description = "The project to deploy into."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,29}$", var.project_id))
    error_message = "project_id must be a project's ID, such as my-project: not its number, its display name or a path."
  }
}

variable "region" {
  description = "The region of the function and of what it stores. Reads are cheapest in the warehouse's own."
  type        = string
  default     = "us-central1"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]+-[a-z]+[0-9]+$", var.region))
    error_message = "region must be one region in lower case, such as europe-west1: not a zone, and not a multi-region such as US."
  }
}

variable "name" {
  description = "The function's name, which also starts the name of everything else."
  type        = string
  default     = "icevet"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,20}[a-z0-9]$", var.name)) && !strcontains(var.name, "goog")
    error_message = "name must be 2 to 22 lower-case letters, digits and hyphens, start with a letter, not end with a hyphen, and not contain \"goog\"."
  }
}

variable "labels" {
  description = "Labels for every resource that takes them, besides `app = icevet`."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition = alltrue([
      for key, value in var.labels :
      can(regex("^[\\p{Ll}\\p{Lo}][\\p{Ll}\\p{Lo}\\p{N}_-]{0,62}$", key)) && can(regex("^[\\p{Ll}\\p{Lo}\\p{N}_-]{0,63}$", value))
    ])
    error_message = "Keys and values in labels take up to 63 lower-case letters, digits, hyphens and underscores, and a key starts with a letter."
  }
}

# What to watch

variable "warehouse_buckets" {
  description = "The existing buckets that hold the tables, as `my-lake` or `gs://my-lake`."
  type        = list(string)
  nullable    = false

  validation {
    condition     = length(var.warehouse_buckets) > 0
    error_message = "warehouse_buckets must name at least one bucket."
  }

  validation {
    condition     = alltrue([for b in var.warehouse_buckets : can(regex("^(gs://)?[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]/*$", trimspace(b)))])
    error_message = "Each of warehouse_buckets must be one bucket, such as my-lake or gs://my-lake. To watch a folder, name its bucket here and the folder in warehouse_prefixes."
  }

  validation {
    condition     = !contains([for b in var.warehouse_buckets : trim(trimprefix(trimspace(b), "gs://"), "/")], local.state_bucket)
    error_message = "warehouse_buckets holds icevet's own state bucket, where each alert would raise another event."
  }
}

variable "warehouse_prefixes" {
  description = "By bucket, up to 10 name prefixes to watch, such as `{ my-lake = [\"sales/\"] }`. Other objects raise no event and cost nothing. A bucket that is left out is watched whole."
  type        = map(list(string))
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for b in keys(var.warehouse_prefixes) : contains(local.buckets, trim(trimprefix(trimspace(b), "gs://"), "/"))])
    error_message = "Each key of warehouse_prefixes must be one of warehouse_buckets."
  }

  validation {
    condition     = alltrue([for prefixes in var.warehouse_prefixes : length(prefixes) >= 1 && length(prefixes) <= 10])
    error_message = "A bucket in warehouse_prefixes takes 1 to 10 prefixes, Cloud Storage's limit for one event type. Leave a bucket out to watch all of it."
  }

  validation {
    condition     = !anytrue([for p in flatten(values(var.warehouse_prefixes)) : can(regex("://|\\*|[\\r\\n]", trimspace(p)))])
    error_message = "A prefix is the literal start of an object's name, such as warehouse/sales/: no gs://, no bucket and no wildcard. Globs go in include."
  }
}

variable "warehouse_projects" {
  description = "By bucket, the project that owns it, where that is not `project_id`."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for b in keys(var.warehouse_projects) : contains(local.buckets, trim(trimprefix(trimspace(b), "gs://"), "/"))])
    error_message = "Each key of warehouse_projects must be one of warehouse_buckets."
  }

  validation {
    condition     = alltrue([for p in var.warehouse_projects : can(regex("^[a-z][a-z0-9.:-]*$", p))])
    error_message = "Each value of warehouse_projects must be a project's ID, not its number."
  }
}

variable "create_notifications" {
  description = "Whether to put notifications on the buckets. Turn it off when [Eventarc](deploy.md#eventarc-instead) brings the events."
  type        = bool
  default     = true
  nullable    = false
}
