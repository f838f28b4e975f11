"""Many related problems that share kernel work: one class against one."""
