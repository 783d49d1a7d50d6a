"""Converting a model. Read `modules`, `classes` and `watcher` first."""
