"""The works that reports cite, under the words by which they cite them."""

REFERENCES = {
    "Abid and Zou 2019": (
        "Abid A, Zou J (2019). Contrastive variational autoencoder enhances salient features. "
        "arXiv:1902.04601."
    ),
    "Bell and McCaffrey 2002": (
        "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
        "with multi-stage samples. Surv Methodol 28:169-181."
    ),
    "Bellec et al. 2010": (
        "Bellec P et al. (2010). Multi-level bootstrap analysis of stable clusters in "
        "resting-state fMRI. NeuroImage 51:1126-1139."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. J R Stat Soc B 57:289-300."
    ),
    "Besag and Clifford 1991": (
        "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika 78:301-304."
    ),
    "Bhavna et al. 2024": (
        "Bhavna K, Akhter A, Banerjee R, Roy D (2024). Explainable deep-learning framework: "
        "decoding brain states and prediction of individual performance in false-belief task at "
        "early childhood stage. Front Neuroinform 18:1392661."
    ),
    "Breiman 1996": "Breiman L (1996). Stacked regressions. Mach Learn 24:49-64.",
    "Bridgeford et al. 2021": (
        "Bridgeford EW et al. (2021). Eliminating accidental deviations to minimize "
        "generalization error and maximize replicability: applications in connectomics and "
        "genomics. PLoS Comput Biol 17:e1009279."
    ),
    "Collins et al. 2024": (
        "Collins GS et al. (2024). TRIPOD+AI statement: updated guidance for reporting clinical "
        "prediction models that use regression or machine learning methods. BMJ 385:e078378."
    ),
    "Craddock et al. 2012": (
        "Craddock RC et al. (2012). A whole brain fMRI atlas generated via spatially constrained "
        "spectral clustering. Hum Brain Mapp 33:1914-1928."
    ),
    "Desikan et al. 2006": (
        "Desikan RS et al. (2006). An automated labeling system for subdividing the human "
        "cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage "
        "31:968-980."
    ),
    "Finn et al. 2015": (
        "Finn ES et al. (2015). Functional connectome fingerprinting: identifying individuals "
        "using patterns of brain connectivity. Nat Neurosci 18:1664-1671."
    ),
    "Fortin et al. 2018": (
        "Fortin JP et al. (2018). Harmonization of cortical thickness measurements across "
        "scanners and sites. NeuroImage 167:104-120."
    ),
    "Freedman and Lane 1983": (
        "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance "
        "levels. J Bus Econ Stat 1:292-298."
    ),
    "Glasser et al. 2016": (
        "Glasser MF et al. (2016). A multi-modal parcellation of human cerebral cortex. Nature "
        "536:171-178."
    ),
    "Haufe et al. 2014": (
        "Haufe S et al. (2014). On the interpretation of weight vectors of linear models in "
        "multivariate neuroimaging. NeuroImage 87:96-110."
    ),
    "Lundberg and Lee 2017": (
        "Lundberg SM, Lee SI (2017). A unified approach to interpreting model predictions. Adv "
        "Neural Inf Process Syst 30:4765-4774."
    ),
    "Power et al. 2011": (
        "Power JD et al. (2011). Functional network organization of the human brain. Neuron "
        "72:665-678."
    ),
    "Ribeiro et al. 2016": (
        "Ribeiro MT, Singh S, Guestrin C (2016). Why should I trust you? Explaining the "
        "predictions of any classifier. KDD."
    ),
    "Schaefer et al. 2018": (
        "Schaefer A et al. (2018). Local-global parcellation of the human cerebral cortex from "
        "intrinsic functional connectivity MRI. Cereb Cortex 28:3095-3114."
    ),
    "Shah and Peters 2020": (
        "Shah RD, Peters J (2020). The hardness of conditional independence testing and the "
        "generalised covariance measure. Ann Stat 48:1514-1538."
    ),
    "Shen et al. 2017": (
        "Shen X et al. (2017). Using connectome-based predictive modeling to predict individual "
        "behavior from brain connectivity. Nat Protoc 12:506-518."
    ),
    "Shen et al. 2013": (
        "Shen X, Tokoglu F, Papademetris X, Constable RT (2013). Groupwise whole-brain "
        "parcellation from resting-state fMRI data for network node identification. NeuroImage "
        "82:403-415."
    ),
    "Shrout and Fleiss 1979": (
        "Shrout PE, Fleiss JL (1979). Intraclass correlations: uses in assessing rater "
        "reliability. Psychol Bull 86:420-428."
    ),
    "Simony et al. 2016": (
        "Simony E et al. (2016). Dynamic reconfiguration of the default mode network during "
        "narrative comprehension. Nat Commun 7:12141."
    ),
    "Sundararajan et al. 2017": (
        "Sundararajan M, Taly A, Yan Q (2017). Axiomatic attribution for deep networks. ICML, "
        "3319-3328."
    ),
    "Tzourio-Mazoyer et al. 2002": (
        "Tzourio-Mazoyer N et al. (2002). Automated anatomical labeling of activations in SPM "
        "using a macroscopic anatomical parcellation of the MNI MRI single-subject brain. "
        "NeuroImage 15:273-289."
    ),
    "Varoquaux et al. 2010": (
        "Varoquaux G et al. (2010). Detection of brain functional-connectivity difference in "
        "post-stroke patients using group-level covariance modeling. MICCAI, 200-208."
    ),
    "Yeo et al. 2011": (
        "Yeo BTT et al. (2011). The organization of the human cerebral cortex estimated by "
        "intrinsic functional connectivity. J Neurophysiol 106:1125-1165."
    ),
    "Zalesky et al. 2010": (
        "Zalesky A, Fornito A, Bullmore ET (2010). Network-based statistic: identifying "
        "differences in brain networks. NeuroImage 53:1197-1207."
    ),
    "Zou and Hastie 2005": (
        "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. J R "
        "Stat Soc B 67:301-320."
    ),
}


def cited_in(text: str) -> list[str]:
    """Both "(Yeo et al. 2011)" and "Yeo et al. (2011)" count."""
    bare = text.replace("(", "")
    return [reference for key, reference in REFERENCES.items() if key in bare]
