# What the other policies share.
package starter.plan

# Managed resources that will exist after the apply.
remaining := [resource |
	some resource in input.resource_changes
	resource.mode == "managed"
	resource.change.after != null
]

of_type(types) := [resource | some resource in remaining; resource.type in types]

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
