# The whole internet may reach only the ports in data.public_ports, or else 80 and 443.
package starter.open_ingress

import data.starter.plan

default public_ports := [80, 443]

public_ports := data.public_ports

everywhere := {"0.0.0.0/0", "::/0", "*", "Any", "Internet"}

complaint := "is open to the whole internet. Narrow its sources or its ports."

deny contains plan.finding(resource, complaint) if {
	some resource in plan.of_type({"aws_default_security_group", "aws_security_group"})
	some rule in resource.change.after.ingress
	aws_is_open(rule, rule.protocol)
}

deny contains plan.finding(resource, complaint) if {
	some resource in plan.of_type({"aws_security_group_rule"})
	resource.change.after.type == "ingress"
	aws_is_open(resource.change.after, resource.change.after.protocol)
}

deny contains plan.finding(resource, complaint) if {
	some resource in plan.of_type({"aws_vpc_security_group_ingress_rule"})
	aws_is_open(resource.change.after, resource.change.after.ip_protocol)
}

deny contains plan.finding(resource, complaint) if {
	some resource in plan.of_type({"google_compute_firewall"})
	from_everywhere(resource.change.after, ["source_ranges"])
	some allowed in resource.change.after.allow
	not are_public(object.get(allowed, "ports", []))
}

deny contains plan.finding(resource, complaint) if {
	some resource in plan.of_type({"azurerm_network_security_group", "azurerm_network_security_rule"})
	some rule in object.get(resource.change.after, "security_rule", [resource.change.after])
	[rule.direction, rule.access] == ["Inbound", "Allow"]
	from_everywhere(rule, ["source_address_prefix", "source_address_prefixes"])
	not are_public(listed(rule, ["destination_port_range", "destination_port_ranges"]))
}

aws_is_open(rule, protocol) if {
	from_everywhere(rule, ["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"])
	not aws_is_one_public_port(rule, protocol)
}

aws_is_one_public_port(rule, protocol) if {
	not protocol in {"-1", "all"}
	rule.from_port == rule.to_port
	rule.from_port in public_ports
}

from_everywhere(rule, keys) if {
	some source in listed(rule, keys)
	source in everywhere
}

listed(rule, keys) := [item |
	some key in keys
	some item in plan.list(rule[key])
	not item in {null, ""}
]

# No ports at all means every port.
are_public(ports) if {
	count(ports) > 0
	every port in ports {
		to_number(port) in public_ports
	}
}
