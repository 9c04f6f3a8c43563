"""From annotated time to a model: states, samples, folds and ridge regression."""
