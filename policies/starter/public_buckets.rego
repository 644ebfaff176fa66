# Nobody outside may read or write a bucket.
package starter.public_buckets

import data.starter.plan

deny contains plan.finding(resource, "has a public ACL. Make it private.") if {
	some resource in plan.of_type({"aws_s3_bucket", "aws_s3_bucket_acl"})
	resource.change.after.acl in {"public-read", "public-read-write", "authenticated-read"}
}

deny contains plan.finding(resource, sprintf("leaves %s off. Set it to true.", [setting])) if {
	some resource in plan.of_type({"aws_s3_account_public_access_block", "aws_s3_bucket_public_access_block"})
	some setting in ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"]
	resource.change.after[setting] != true
}

deny contains plan.finding(resource, "lets everyone in. Name a principal, or add a condition.") if {
	some resource in plan.of_type({"aws_s3_bucket", "aws_s3_bucket_policy"})
	some statement in plan.allowing(resource.change.after.policy)
	is_everyone(statement.Principal)
	not statement.Condition
}

deny contains plan.finding(resource, sprintf("lets %s in. Name the members.", [member])) if {
	some resource in plan.of_type({"google_storage_bucket_iam_binding", "google_storage_bucket_iam_member"})
	some key in ["member", "members"]
	some member in plan.list(resource.change.after[key])
	member in {"allAuthenticatedUsers", "allUsers"}
}

deny contains plan.finding(resource, "allows anonymous access. Make it private.") if {
	some resource in plan.of_type({"azurerm_storage_container"})
	resource.change.after.container_access_type in {"blob", "container"}
}

is_everyone("*")

is_everyone(principal) if "*" in plan.list(principal.AWS)
