# Spectra: simulated near-infrared absorbance, smoothed and freed of scatter. Protein absorbs around 1525 nm.
model: >
  protein ~ nm* | bands(50), method=gPLS, ncomp=2, keepX=1,
  transform.x=c(savgol(tune(5, 9, 13), 2, deriv=1), snv)
data: {dataset: simulated.spectra}
test: {where: batch == 4}
validate: {folds: 5}
