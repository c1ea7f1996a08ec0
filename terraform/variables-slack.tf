# Slack

variable "slack_secret" {
  description = "A webhook URL, or a bot token if `slack_channel` is set. It is [kept in Secret Manager](deploy.md#secrets)."
  type        = string
  default     = ""
  nullable    = false
  sensitive   = true
  ephemeral   = true

  validation {
    condition     = (trimspace(var.slack_secret) == "") == (var.slack_secret_version == null)
    error_message = "Set slack_secret and slack_secret_version together, on every run; start with slack_secret_version = 1. Terraform keeps no copy of the secret, so only the version can tell it that there is one."
  }

  validation {
    condition     = trimspace(var.slack_secret) == "" || can(regex(var.slack_channel == null ? "^https://\\S+$" : "^xox\\S+$", trimspace(var.slack_secret)))
    error_message = "slack_secret must be a webhook URL (https://...) with no slack_channel, or a bot token (xoxb-...) with one."
  }
}

variable "slack_secret_version" {
  description = "Start at 1, and raise it whenever `slack_secret` changes."
  type        = number
  default     = null

  validation {
    condition     = var.slack_secret_version == null || can(regex("^[1-9][0-9]*$", var.slack_secret_version))
    error_message = "slack_secret_version must be a whole number from 1."
  }
}

variable "slack_existing_secret" {
  description = "In place of `slack_secret`, a secret already in Secret Manager: `NAME` or `projects/P/secrets/NAME`, with `/versions/N` to pin it."
  type        = string
  default     = null

  validation {
    condition     = var.slack_existing_secret == null || (can(regex(local.secret_pattern, trimspace(var.slack_existing_secret))) && !can(regex("^\\s*xox[a-z]-", var.slack_existing_secret)))
    error_message = "slack_existing_secret must name a secret, as NAME or projects/P/secrets/NAME, optionally with /versions/N. The webhook URL or token itself goes in slack_secret."
  }

  validation {
    condition     = var.slack_existing_secret == null || var.slack_secret_version == null
    error_message = "Set slack_existing_secret, or slack_secret with slack_secret_version, but not both."
  }
}

variable "slack_channel" {
  description = "The channel that a bot token posts to. A webhook has its own, so leave this out with one."
  type        = string
  default     = null

  validation {
    condition     = var.slack_channel == null || can(regex("^[^\\s/]+$", trimspace(var.slack_channel)))
    error_message = "slack_channel must be one channel's ID or name, such as C0123456789 or #data-alerts."
  }

  validation {
    condition     = var.slack_channel == null || var.slack_secret_version != null || var.slack_existing_secret != null
    error_message = "slack_channel needs a bot token, in slack_secret or slack_existing_secret."
  }
}
