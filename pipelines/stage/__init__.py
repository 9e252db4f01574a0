"""What a stage of dvc.yaml has around it: its params, its notes and its scratch space."""
