output "cluster_name" {
  description = "The ECS cluster."
  value       = aws_ecs_cluster.this.name
}

output "service_name" {
  description = "The ECS service."
  value       = aws_ecs_service.this.name
}

output "log_group_name" {
  description = "The log group of the tasks."
  value       = aws_cloudwatch_log_group.this.name
}

output "security_group_id" {
  description = "The tasks' security group, for further rules, such as one to an HTTP worker."
  value       = aws_security_group.this.id
}
