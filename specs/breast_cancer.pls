# Wisconsin breast cancer: which of ten measurements, three columns each, tell the diagnosis?
tumours = dataset(breast_cancer)
measurement = dataset(breast_cancer.groups)

target ~ . | measurement, method=gPLS-DA, ncomp=tune(1:3), keepX=tune(1:5)

validate(folds=5, repeats=3, seed=1)
tuning(rule=1se)
stability(n=100)
