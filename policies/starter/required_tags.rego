# Whatever can have tags or labels has those in data.required_tags.
package starter.required_tags

import data.starter.plan

# The second of each pair includes the provider's defaults.
fields := ["tags", "tags_all", "labels", "effective_labels"]

deny contains plan.finding(resource, sprintf("lacks the tags %s.", [concat(", ", missing)])) if {
	count(data.required_tags) > 0
	some resource in plan.remaining
	is_taggable(resource.change.after)
	missing := [tag | some tag in data.required_tags; not has_tag(resource.change, tag)]
	count(missing) > 0
}

# A list of tags is something else: Google's network tags.
is_taggable(values) if type_name(values.tags) in {"null", "object"}

is_taggable(values) if type_name(values.labels) in {"null", "object"}

# The usual case comes first, since an `else` is tried only if what is before it fails.
has_tag(change, tag) if {
	count(change.after.tags[tag]) > 0
} else if {
	some field in fields
	count(change.after[field][tag]) > 0
} else if {
	# Its value is known only after the apply.
	some field in fields
	change.after_unknown[field][tag]
}
