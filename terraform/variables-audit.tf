# Audit and alarms

variable "bigquery_audit" {
  description = "Whether to keep every result in [a BigQuery table](audit.md) too."
  type        = bool
  default     = false
  nullable    = false
}

variable "alarm_channels" {
  description = "The Cloud Monitoring channels to tell when icevet itself is in trouble, as `projects/P/notificationChannels/ID`."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for c in var.alarm_channels : can(regex("^projects/[^/\\s]+/notificationChannels/[^/\\s]+$", c))])
    error_message = "Each of alarm_channels must be a Cloud Monitoring channel, projects/P/notificationChannels/ID: not an email address or a Slack channel."
  }
}

variable "iam_wait_seconds" {
  description = "How long to let new grants spread before anything relies on them."
  type        = number
  default     = 120
  nullable    = false

  validation {
    condition     = can(regex("^[0-9]+$", var.iam_wait_seconds)) && var.iam_wait_seconds <= 900
    error_message = "iam_wait_seconds must be a whole number from 0 to 900."
  }
}
