"""What a stage of dvc.yaml has around it: its params, its notes, its scratch space and its threads."""
