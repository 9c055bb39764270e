# Survival: what genes add to age and stage in predicting relapse, on a simulated cohort.
model: Surv(months, relapse) ~ gene*, method=sPLS, ncomp=1, keepX=tune(2, 5, 10, 20, 50), adjust=age + stage
data: {dataset: simulated.cohort}
validate: {folds: 5, repeats: 3}
stability: {n: 100}
