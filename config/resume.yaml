# The paper profile, less the fits that results/reference/paper already holds.
profile: paper
resume: true
skip: [] # the reference includes SurvivalBoost
