output "app_name" {
  description = "The deployed application's name."
  value       = juju_application.openstack_integrator.name
}

output "provides" {
  description = "The endpoints that the charm provides."
  value = {
    clients                 = "clients"
    cos_agent               = "cos-agent"
    credentials             = "credentials"
    external_cloud_provider = "external-cloud-provider"
    lb_consumers            = "lb-consumers"
    loadbalancer            = "loadbalancer"
  }
}

output "requires" {
  description = "The endpoints that the charm requires."
  value = {
    certificates = "certificates"
    kube_control = "kube-control"
  }
}
