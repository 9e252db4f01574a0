"""What a stage of dvc.yaml has around it: params, notes, scratch space, and ways to spare its cores."""
