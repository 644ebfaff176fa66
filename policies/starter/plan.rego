# What the other policies share.
package starter.plan

# Managed resources that will exist after the apply.
remaining := [resource |
	some resource in input.resource_changes
	resource.mode == "managed"
	resource.change.after != null
]

# Grouped once, so that a rule looks only at its own types.
by_type[resource.type] contains at if some at, resource in remaining

of_type(types) := [remaining[at] | some type in types; some at in by_type[type]]

finding(resource, complaint) := {
	"address": resource.address,
	"msg": concat(" ", [resource.address, complaint]),
}

# IAM writes one item with or without a list around it.
list(value) := value if is_array(value)

else := [value]

# The statements of an IAM policy, given as JSON text, that allow something.
allowing(text) := [statement |
	is_string(text)
	some statement in list(json.unmarshal(text).Statement)
	statement.Effect == "Allow"
]
