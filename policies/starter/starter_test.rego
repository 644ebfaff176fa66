package starter_test

import data.starter

planned(type, after) := {"resource_changes": [{
	"address": "a.b", "mode": "managed", "type": type,
	"change": {"actions": ["create"], "after": after, "after_unknown": {}},
}]}

allow(statement) := json.marshal({"Statement": object.union({"Effect": "Allow"}, statement)})

buckets(type, after) := n if n := count(starter.public_buckets.deny) with input as planned(type, after)

ingress(type, after) := n if n := count(starter.open_ingress.deny) with input as planned(type, after)

plain(type, after) := n if n := count(starter.encryption.deny) with input as planned(type, after)

wide(type, after) := n if n := count(starter.wildcard_iam.deny) with input as planned(type, after)

untagged(after) := n if {
	n := count(starter.required_tags.deny) with input as planned("x", after) with data.required_tags as ["owner"]
}

deleted(type, actions) := n if {
	change := {"address": "a.b", "type": type, "change": {"actions": actions}}
	n := count(starter.stateful_deletion.deny) with input as {"resource_changes": [change]}
}

test_public_buckets if {
	buckets("aws_s3_bucket_acl", {"acl": "public-read"}) == 1
	buckets("aws_s3_bucket_acl", {"acl": "private"}) == 0
	buckets("aws_s3_bucket_public_access_block", {"block_public_acls": false, "block_public_policy": true}) == 1
	buckets("aws_s3_bucket_policy", {"policy": allow({"Principal": {"AWS": ["*"]}})}) == 1
	buckets("aws_s3_bucket_policy", {"policy": allow({"Principal": "*", "Condition": {"IpAddress": {}}})}) == 0
	buckets("aws_s3_bucket_policy", {"policy": allow({"Principal": "*", "Effect": "Deny"})}) == 0
	buckets("google_storage_bucket_iam_member", {"member": "allUsers"}) == 1
	buckets("azurerm_storage_container", {"container_access_type": "blob"}) == 1
}

test_open_ingress if {
	ssh := {"protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_blocks": ["0.0.0.0/0"], "ipv6_cidr_blocks": null}
	ingress("aws_security_group", {"ingress": [ssh]}) == 1
	ingress("aws_security_group", {"ingress": [object.union(ssh, {"from_port": 443, "to_port": 443})]}) == 0
	ingress("aws_security_group", {"ingress": [object.union(ssh, {"cidr_blocks": ["10.0.0.0/8"]})]}) == 0
	ingress("aws_security_group_rule", object.union(ssh, {"type": "egress"})) == 0
	ingress("aws_vpc_security_group_ingress_rule", {"ip_protocol": "-1", "from_port": null, "cidr_ipv6": "::/0"}) == 1
	ingress("google_compute_firewall", {"source_ranges": ["0.0.0.0/0"], "allow": [{"ports": []}]}) == 1
	ingress("google_compute_firewall", {"source_ranges": ["0.0.0.0/0"], "allow": [{"ports": ["443"]}]}) == 0
	inbound := {"direction": "Inbound", "access": "Allow", "source_address_prefix": "*"}
	ingress("azurerm_network_security_rule", object.union(inbound, {"destination_port_range": "*"})) == 1
	ingress("azurerm_network_security_rule", object.union(inbound, {"destination_port_range": "443"})) == 0
}

test_encryption if {
	plain("aws_ebs_volume", {"size": 1}) == 1
	plain("aws_ebs_volume", {"encrypted": true}) == 0
	plain("aws_db_instance", {"storage_encrypted": null, "replicate_source_db": null}) == 1
	plain("aws_db_instance", {"storage_encrypted": null, "replicate_source_db": "main"}) == 0
	plain("aws_instance", {"root_block_device": [{"encrypted": false}]}) == 1
}

test_wildcard_iam if {
	wide("aws_iam_policy", {"policy": allow({"Action": "*", "Resource": "arn:aws:s3:::b"})}) == 1
	wide("aws_iam_policy", {"policy": allow({"Action": ["s3:*"], "Resource": "*"})}) == 1
	wide("aws_iam_policy", {"policy": allow({"Action": ["s3:*"], "Resource": "arn:aws:s3:::b"})}) == 0
	wide("aws_iam_role", {"inline_policy": [{"policy": allow({"Action": "*"})}]}) == 1
	wide("aws_iam_role_policy_attachment", {"policy_arn": "arn:aws:iam::aws:policy/AdministratorAccess"}) == 1
}

test_required_tags if {
	untagged({"tags": null}) == 1
	untagged({"tags": {"owner": ""}}) == 1
	untagged({"tags": null, "tags_all": {"owner": "platform"}}) == 0
	untagged({"name": "has no tags at all"}) == 0
}

test_stateful_deletion if {
	deleted("aws_db_instance", ["create", "delete"]) == 1
	deleted("aws_db_instance", ["update"]) == 0
	deleted("aws_instance", ["delete"]) == 0
}
