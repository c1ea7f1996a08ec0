# The gate

variable "gate" {
  description = "Deploys [the gate](gate.md) in front of the catalog. Give `{}` for these defaults."
  type = object({
    upstream           = optional(string, "")       # The catalog's URL, if it is not `catalog.url`.
    observe            = optional(bool, false)      # Whether to report faulty commits and refuse none.
    on_unchecked       = optional(string, "refuse") # What to do with a commit that cannot be checked: `refuse` or `allow`.
    time_limit_seconds = optional(number, 20)       # How long the check of one request may take, up to 100.
    data_files         = optional(string, "")       # As `data_files`. If empty, [the gate's own default](gate.md) applies.
    scan               = optional(string, "")       # As `scan`. If empty, the gate's own default applies.
    min_instances      = optional(number, 2)        # Instances kept warm, and paid for. There must be at least one.
    max_instances      = optional(number, 10)       # The most instances at once. Each takes 80 requests.
    grant_all_users    = optional(bool, true)       # Turn it off if [your organization forbids that grant](gate.md#who-can-reach-it).
  })
  default = null

  validation {
    condition     = alltrue([for gate in var.gate[*] : trimspace(gate.upstream) != "" || var.catalog != null])
    error_message = "gate needs the catalog's URL, in catalog.url or in gate.upstream."
  }

  validation {
    condition     = alltrue([for gate in var.gate[*] : can(regex("^(https?://[^\\s/@?#]+(/[^\\s?#]*)?)?$", trimspace(gate.upstream)))])
    error_message = "gate.upstream must be a URL such as https://lakekeeper.example.com/catalog, with no password and no query."
  }

  validation {
    condition     = alltrue([for gate in var.gate[*] : contains(["refuse", "allow"], gate.on_unchecked)])
    error_message = "gate.on_unchecked must be refuse or allow."
  }

  validation {
    condition     = alltrue([for gate in var.gate[*] : contains(range(1, 101), gate.time_limit_seconds)])
    error_message = "gate.time_limit_seconds must be a whole number from 1 to 100."
  }

  validation {
    condition     = alltrue([for gate in var.gate[*] : can(regex("^([0-9]{1,9}|all)?$", lower(trimspace(gate.data_files))))])
    error_message = "gate.data_files must be a whole number from 0, such as 100, or \"all\"."
  }

  validation {
    condition     = alltrue([for gate in var.gate[*] : can(regex(local.scan_pattern, lower(trimspace(gate.scan))))])
    error_message = "gate.scan must be a size such as \"256MiB\", or \"all\", or 0."
  }

  validation {
    condition = alltrue([
      for gate in var.gate[*] :
      contains(range(1, 1001), gate.min_instances) && contains(range(1, 1001), gate.max_instances) && gate.min_instances <= gate.max_instances
    ])
    error_message = "gate.min_instances and gate.max_instances must be whole numbers from 1 to 1000, and the first no more than the second."
  }
}
