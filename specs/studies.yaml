# Several studies (MINT): simulated cases, with genes 1 to 5 raised, from four labs that each measure differently.
model: status ~ ., method=sPLS-DA, ncomp=1, keepX=5, study=lab
data: {dataset: simulated.studies}
test: {where: lab == D}
validate:   # leaves out one of the other labs at a time
