variable "name" {
  description = "The group's name."
  type        = string
}

variable "vpc_id" {
  description = "The network that the group belongs to."
  type        = string
}

variable "ingress" {
  description = "What may come in, by a description of each rule. Anything may go out."
  type = map(object({
    port     = number
    protocol = optional(string, "tcp")
    cidrs    = list(string)
  }))
  default = {}
}

resource "aws_security_group" "this" {
  name   = var.name
  vpc_id = var.vpc_id

  dynamic "ingress" {
    for_each = var.ingress

    content {
      description = ingress.key
      from_port   = ingress.value.port
      to_port     = ingress.value.port
      protocol    = ingress.value.protocol
      cidr_blocks = ingress.value.cidrs
    }
  }

  egress {
    from_port   = 0
    to_port     = 0
    protocol    = "-1"
    cidr_blocks = ["0.0.0.0/0"]
  }
}

output "id" {
  description = "The group's id."
  value       = aws_security_group.this.id
}
