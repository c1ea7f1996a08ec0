# The function's settings

variable "engines" {
  description = "The [engines that read the warehouse](readers.md), with their versions, such as `[\"trino=481\", \"spark=3.5.8\", \"bigquery\"]`. The others are `doris`, `starrocks`, `duckdb`, `clickhouse` and `pyiceberg`."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for engine in var.engines : contains(local.engine_names, lower(trimspace(split("=", engine)[0])))])
    error_message = "Each of engines must be NAME=VERSION, such as trino=481, where NAME is one of ${join(", ", local.engine_names)}."
  }

  validation {
    condition     = alltrue([for engine in var.engines : can(regex("^(bigquery|[^=]*=\\s*[0-9]+(\\.[0-9]+)*)$", lower(trimspace(engine))))])
    error_message = "Each of engines needs one version, of numbers and dots, such as trino=481 or spark=3.5.8. Only bigquery needs none."
  }
}

variable "depth" {
  description = "How far a check goes: `footer`, `rows`, or `table`, which also checks commits."
  type        = string
  default     = "table"
  nullable    = false

  validation {
    condition     = contains(["footer", "rows", "table"], var.depth)
    error_message = "depth must be footer, rows or table."
  }
}

variable "data_files" {
  description = "How many of a commit's data files are opened: a whole number, or `all`."
  type        = string
  default     = "all"
  nullable    = false

  validation {
    condition     = can(regex("^([0-9]{1,9}|all)$", lower(trimspace(var.data_files))))
    error_message = "data_files must be a whole number from 0, such as 100, or \"all\"."
  }
}

variable "scan" {
  description = "How many bytes of data files have their rows read in one check: a size such as `256MiB`, `all` or `0`. If empty, [the function's defaults](function.md#settings) apply."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex(local.scan_pattern, lower(trimspace(var.scan))))
    error_message = "scan must be a size such as \"256MiB\", or \"all\", or 0."
  }
}

variable "include" {
  description = "[Globs](function.md#globs) on the object's name. If there are any, only objects that match one are checked."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for glob in var.include : can(regex(local.glob_pattern, trimspace(glob)))])
    error_message = "Each of include must be one glob on the object's name, such as sales/**, with its brackets and braces closed."
  }

  validation {
    condition = !anytrue([for glob in var.include : can(regex(join("|", values(local.glob_mistakes)), replace(trimspace(glob), "/\\s*,\\s*/", ",")))])
    error_message = join(" ", flatten([for glob in var.include : [
      for advice, pattern in local.glob_mistakes : "The glob ${jsonencode(glob)} ${advice}." if can(regex(pattern, replace(trimspace(glob), "/\\s*,\\s*/", ",")))
    ]]))
  }
}

variable "exclude" {
  description = "Globs on the object's name. An object that matches one is not checked."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for glob in var.exclude : can(regex(local.glob_pattern, trimspace(glob)))])
    error_message = "Each of exclude must be one glob on the object's name, such as tmp/**, with its brackets and braces closed."
  }

  validation {
    condition = !anytrue([for glob in var.exclude : can(regex(join("|", values(local.glob_mistakes)), replace(trimspace(glob), "/\\s*,\\s*/", ",")))])
    error_message = join(" ", flatten([for glob in var.exclude : [
      for advice, pattern in local.glob_mistakes : "The glob ${jsonencode(glob)} ${advice}." if can(regex(pattern, replace(trimspace(glob), "/\\s*,\\s*/", ",")))
    ]]))
  }
}

variable "scheme_aliases" {
  description = "Schemes in table metadata that stand for `gs`, such as `{ s3 = \"gs\" }`."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for from, to in var.scheme_aliases : can(regex("^[a-z][a-z0-9+.-]*$", from)) && from != "gs" && to == "gs"])
    error_message = "scheme_aliases maps other schemes to gs, in lower case and without ://, such as { s3 = \"gs\" }."
  }
}

variable "alert_on" {
  description = "The mildest status that goes to Slack: `fail` or `warn`."
  type        = string
  default     = "fail"
  nullable    = false

  validation {
    condition     = contains(["fail", "warn"], var.alert_on)
    error_message = "alert_on must be fail or warn."
  }
}

variable "alert_window" {
  description = "How long an incident stays quiet before its first reminder, from `1m` to `168h`."
  type        = string
  default     = "1h"
  nullable    = false

  validation {
    condition = try(
      timecmp(timeadd("2000-01-01T00:00:00Z", var.alert_window), "2000-01-01T00:01:00Z") >= 0 &&
      timecmp(timeadd("2000-01-01T00:00:00Z", var.alert_window), "2000-01-08T00:00:00Z") <= 0,
      false
    )
    error_message = "alert_window must be from 1m to 168h, written in h, m and s, such as 30m or 24h."
  }
}

variable "mute_rules" {
  description = "[Rules](rules.md) whose findings are published but never posted."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.mute_rules, local.rule_ids)) == 0
    error_message = "mute_rules names no such rule: ${join(", ", formatlist("%q", setsubtract(var.mute_rules, local.rule_ids)))}. `icevet explain` lists the rules."
  }
}

# The function's size

variable "memory" {
  description = "The memory of one instance: `1Gi`, `2Gi` or `4Gi`."
  type        = string
  default     = "1Gi"
  nullable    = false

  validation {
    condition     = contains(keys(local.memory_mib), var.memory)
    error_message = "memory must be 1Gi, 2Gi or 4Gi."
  }
}

variable "concurrency" {
  description = "How many events one instance handles at once. The three sizes of `memory` allow at most 21, 76 and 185."
  type        = number
  default     = 16
  nullable    = false

  validation {
    condition     = can(regex("^[1-9][0-9]*$", var.concurrency)) && var.concurrency <= local.max_concurrency
    error_message = "concurrency must be a whole number from 1 to ${local.max_concurrency}, which is what ${var.memory} of memory holds. Lower it, or raise memory."
  }
}

variable "min_instances" {
  description = "Instances kept warm, and paid for, while there is nothing to check."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = can(regex("^[0-9]+$", var.min_instances)) && var.min_instances <= var.max_instances
    error_message = "min_instances must be a whole number from 0 to max_instances."
  }
}

variable "max_instances" {
  description = "The most instances at once. Events beyond them wait in Pub/Sub."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = can(regex("^[1-9][0-9]*$", var.max_instances)) && var.max_instances <= 1000
    error_message = "max_instances must be a whole number from 1 to 1000."
  }
}

variable "runtime" {
  description = "The Go runtime that builds and runs the function and the gate. Google plans to decommission `go127` in February or March 2028."
  type        = string
  default     = "go127"
  nullable    = false

  validation {
    condition     = can(regex("^go1(2[6-9]|[3-9][0-9])$", var.runtime))
    error_message = "runtime must be go126 or a later Go runtime, such as go127."
  }
}
