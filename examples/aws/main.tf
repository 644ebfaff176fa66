terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

variable "name" {
  description = "The start of every name."
  type        = string
  default     = "wardian-example"
}

variable "emulated" {
  description = "Whether AWS_ENDPOINT_URL names an emulator, which has one host name for everything."
  type        = bool
  default     = true
}

provider "aws" {
  # Knowing the account, the provider would send some S3 calls to a host named after it.
  skip_credentials_validation = var.emulated
  skip_requesting_account_id  = var.emulated
  s3_use_path_style           = var.emulated
}

data "aws_availability_zones" "all" {}

locals {
  cidr = "10.0.0.0/16"
}

module "network" {
  source  = "registry.example.com/acme/vpc/aws"
  version = "~> 1.0"

  name  = var.name
  cidr  = local.cidr
  zones = slice(sort(data.aws_availability_zones.all.names), 0, 3)
}

module "api_access" {
  source  = "registry.example.com/acme/security-group/aws"
  version = "~> 1.0"

  name    = "${var.name}-api"
  vpc_id  = module.network.id
  ingress = { "Kubernetes API" = { port = 443, cidrs = [local.cidr] } }
}

module "artifacts" {
  source  = "registry.example.com/acme/s3-bucket/aws"
  version = "~> 1.0"

  name = "${var.name}-artifacts"
}

module "cluster_role" {
  source  = "registry.example.com/acme/iam-role/aws"
  version = "~> 1.0"

  name       = "${var.name}-cluster"
  service    = "eks.amazonaws.com"
  statements = { Describe = { actions = ["ec2:Describe*"] } }
}

module "node_role" {
  source  = "registry.example.com/acme/iam-role/aws"
  version = "~> 1.0"

  name    = "${var.name}-node"
  service = "ec2.amazonaws.com"
  statements = {
    Join      = { actions = ["ec2:Describe*", "eks:DescribeCluster"] }
    Artifacts = { actions = ["s3:GetObject"], resources = ["${module.artifacts.arn}/*"] }
  }
}

module "cluster" {
  source  = "registry.example.com/acme/eks/aws"
  version = "~> 1.0"

  name               = var.name
  role_arn           = module.cluster_role.arn
  subnet_ids         = module.network.private_subnet_ids
  security_group_ids = [module.api_access.id]
  node_groups        = { general = { role_arn = module.node_role.arn, max_size = 3 } }
}

output "bucket" {
  value = provider::aws::arn_parse(module.artifacts.arn).resource
}

output "cluster_endpoint" {
  value = module.cluster.endpoint
}
