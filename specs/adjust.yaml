# Covariates: what blood serum says about the progress of diabetes, beyond age, sex and body mass.
model: target ~ s1:s6, method=sPLS, ncomp=2, keepX=2, adjust=age + factor(sex) + bmi
data: {dataset: diabetes}
validate: {folds: 5}
