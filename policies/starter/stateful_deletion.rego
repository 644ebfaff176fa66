# Nothing that holds data is deleted or replaced. data.stateful_types adds to the list.
package starter.stateful_deletion

import data.starter.plan

usual := {
	"aws_db_instance", "aws_docdb_cluster", "aws_dynamodb_table", "aws_ebs_volume", "aws_efs_file_system",
	"aws_elasticache_replication_group", "aws_kms_key", "aws_neptune_cluster", "aws_opensearch_domain",
	"aws_rds_cluster", "aws_redshift_cluster", "aws_s3_bucket",
	"azurerm_cosmosdb_account", "azurerm_key_vault", "azurerm_managed_disk", "azurerm_mssql_database",
	"azurerm_mysql_flexible_server", "azurerm_postgresql_flexible_server", "azurerm_storage_account",
	"google_bigquery_dataset", "google_bigquery_table", "google_compute_disk", "google_kms_crypto_key",
	"google_spanner_database", "google_sql_database_instance", "google_storage_bucket",
	"kubernetes_persistent_volume_claim", "kubernetes_persistent_volume_claim_v1",
}

types := usual | {type | some type in data.stateful_types}

deny contains plan.finding(resource, "would be deleted, with its data. If that is meant, add an exception.") if {
	some resource in input.resource_changes
	resource.type in types
	"delete" in resource.change.actions
}
