variable "app_name" {
  description = "The application's name in the model."
  type        = string
  default     = "openstack-integrator"
}

variable "base" {
  description = "ubuntu@22.04 or ubuntu@24.04."
  type        = string
  default     = "ubuntu@24.04"
}

variable "channel" {
  description = "The channel that this charm is published in."
  type        = string
}

variable "charm_name" {
  description = "The name that this charm is published under."
  type        = string
  default     = "openstack-integrator"
}

variable "config" {
  description = "The charm's options: see docs/reference/options.md."
  type        = map(string)
  default     = {}
}

variable "constraints" {
  description = "Juju constraints for the units' machines."
  type        = string
  default     = "arch=amd64"
}

variable "model_uuid" {
  description = "The UUID of the model to deploy to."
  type        = string
}

variable "revision" {
  description = "The charm's revision. Null is the channel's newest."
  type        = number
  default     = null
}

variable "trust" {
  description = "Let the charm use the model's OpenStack credential."
  type        = bool
  default     = true
}

variable "units" {
  description = "How many units to deploy."
  type        = number
  default     = 1
}
