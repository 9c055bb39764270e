# Repeated measures: twenty simulated subjects, before and after a treatment that raises genes 1 to 5.
model: visit ~ ., method=sPLS-DA, ncomp=1, keepX=5, multilevel=subject
data: {dataset: simulated.subjects}
validate: {folds: 5}   # a subject's rows stay together
