# Stores that are not encrypted unless asked must be asked.
package starter.encryption

import data.starter.plan

switches := {
	"aws_db_instance": "storage_encrypted",
	"aws_docdb_cluster": "storage_encrypted",
	"aws_ebs_volume": "encrypted",
	"aws_efs_file_system": "encrypted",
	"aws_elasticache_replication_group": "at_rest_encryption_enabled",
	"aws_neptune_cluster": "storage_encrypted",
	"aws_rds_cluster": "storage_encrypted",
}

# A replica or a restored snapshot takes after its source.
sources := ["replicate_source_db", "snapshot_id", "snapshot_identifier"]

deny contains plan.finding(resource, sprintf("is not encrypted. Set %s to true.", [switch])) if {
	some resource in plan.of_type(object.keys(switches))
	switch := switches[resource.type]
	not is_on(resource.change.after, switch)
	not has_source(resource.change.after)
}

deny contains plan.finding(resource, "has a disk that is not encrypted. Set encrypted to true.") if {
	some resource in plan.of_type({"aws_instance"})
	some kind in ["ebs_block_device", "root_block_device"]
	some disk in resource.change.after[kind]
	not is_on(disk, "encrypted")
	not has_source(disk)
}

is_on(values, switch) if values[switch] in {true, "true"}

has_source(values) if {
	some key in sources
	count(values[key]) > 0
}
