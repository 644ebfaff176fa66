variable "name" {
  description = "The cluster's name."
  type        = string
}

variable "kubernetes_version" {
  description = "The version of the control plane."
  type        = string
  default     = "1.33"
}

variable "role_arn" {
  description = "The role of the control plane."
  type        = string
}

variable "subnet_ids" {
  description = "The subnets of the control plane and the nodes."
  type        = list(string)
}

variable "security_group_ids" {
  description = "More security groups for the control plane."
  type        = list(string)
  default     = []
}

variable "node_groups" {
  description = "Managed groups of nodes, by name."
  type = map(object({
    role_arn      = string
    instance_type = optional(string, "t3.medium")
    min_size      = optional(number, 1)
    max_size      = number
  }))
  default = {}
}

resource "aws_eks_cluster" "this" {
  name     = var.name
  version  = var.kubernetes_version
  role_arn = var.role_arn

  vpc_config {
    subnet_ids              = var.subnet_ids
    security_group_ids      = var.security_group_ids
    endpoint_private_access = true
    endpoint_public_access  = false
  }
}

resource "aws_eks_node_group" "this" {
  for_each        = var.node_groups
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = each.key
  node_role_arn   = each.value.role_arn
  subnet_ids      = var.subnet_ids
  instance_types  = [each.value.instance_type]

  scaling_config {
    desired_size = each.value.min_size
    min_size     = each.value.min_size
    max_size     = each.value.max_size
  }

  lifecycle {
    # An autoscaler decides this.
    ignore_changes = [scaling_config[0].desired_size]
  }
}

output "endpoint" {
  description = "The address of the Kubernetes API."
  value       = aws_eks_cluster.this.endpoint
}
