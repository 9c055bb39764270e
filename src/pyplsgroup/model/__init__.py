"""What a method is, fitting one to a study or to a batch of folds, and the model that results."""
