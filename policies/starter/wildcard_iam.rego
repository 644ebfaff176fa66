# No policy allows every action, or all of a service's actions on everything.
package starter.wildcard_iam

import data.starter.plan

deny contains plan.finding(resource, sprintf("allows %s. List the actions that it needs.", [action])) if {
	some resource in plan.of_type({"aws_iam_group_policy", "aws_iam_policy", "aws_iam_role_policy", "aws_iam_user_policy"})
	some action in wildcards(resource.change.after.policy)
}

deny contains plan.finding(resource, sprintf("allows %s. List the actions that it needs.", [action])) if {
	some resource in plan.of_type({"aws_iam_role"})
	some inline in resource.change.after.inline_policy
	some action in wildcards(inline.policy)
}

deny contains plan.finding(resource, "attaches AdministratorAccess. Attach a narrower policy.") if {
	some resource in plan.of_type({"aws_iam_group_policy_attachment", "aws_iam_role_policy_attachment", "aws_iam_user_policy_attachment"})
	endswith(resource.change.after.policy_arn, ":policy/AdministratorAccess")
}

deny contains plan.finding(resource, "gives a basic role. Choose a predefined one.") if {
	some resource in plan.of_type({"google_project_iam_binding", "google_project_iam_member"})
	resource.change.after.role in {"roles/editor", "roles/owner"}
}

wildcards(policy) := {action |
	some statement in plan.allowing(policy)
	some action in plan.list(statement.Action)
	is_too_wide(action, statement)
}

is_too_wide(action, _) if action in {"*", "*:*"}

is_too_wide(action, statement) if {
	endswith(action, ":*")
	"*" in plan.list(statement.Resource)
}
