# Eight resources for each team, of which some break each policy of the starter set.
variable "teams" {
  default = 3
}

provider "aws" {
  skip_requesting_account_id = true
  s3_use_path_style          = true
}

locals {
  tags = [{ owner = "platform" }, { owner = "data" }, null]
}

resource "aws_s3_bucket" "files" {
  count  = var.teams
  bucket = "files-${count.index}"
  tags   = local.tags[count.index % 3]
}

resource "aws_s3_bucket_acl" "files" {
  count  = var.teams
  bucket = aws_s3_bucket.files[count.index].bucket
  acl    = count.index % 10 == 0 ? "public-read" : "private"
}

resource "aws_s3_bucket_public_access_block" "files" {
  count                   = var.teams
  bucket                  = aws_s3_bucket.files[count.index].bucket
  block_public_acls       = count.index % 10 != 0
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_security_group" "service" {
  count = var.teams
  name  = "service-${count.index}"
  tags  = local.tags[0]

  ingress {
    protocol    = "tcp"
    from_port   = count.index % 10 == 1 ? 22 : 443
    to_port     = count.index % 10 == 1 ? 22 : 443
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_ebs_volume" "data" {
  count             = var.teams
  availability_zone = "us-east-1a"
  size              = 20
  encrypted         = count.index % 10 != 2
  tags              = local.tags[1]
}

resource "aws_iam_policy" "service" {
  count = var.teams
  name  = "service-${count.index}"
  tags  = local.tags[0]
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = [count.index % 10 == 1 ? "s3:*" : "s3:GetObject"], Resource = "*" }]
  })
}

resource "aws_sqs_queue" "jobs" {
  count = var.teams
  name  = "jobs-${count.index}"
  tags  = local.tags[1]
}

resource "aws_cloudwatch_log_group" "service" {
  count = var.teams
  name  = "service-${count.index}"
  tags  = local.tags[0]
}
