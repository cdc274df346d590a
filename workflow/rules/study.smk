# A checkpoint, since the jobs depend on which content keys the store lacks.
checkpoint plan:
    output:
        str(RUN.plan_path),
    log:
        f"{OUTPUT}/logs/plan.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS,
        output_directory=get_output_directory,
    message:
        "Preparing the data and planning the fits"
    script:
        "../scripts/plan.py"


# One thread for each job: the networks are too small to gain from a second.
rule fit:
    input:
        rules.plan.output,
    output:
        f"{RUN.finished_directory}/{{method}}-{{number}}.json",
    log:
        f"{OUTPUT}/logs/fit/{{method}}-{{number}}.log",
    benchmark:
        f"{OUTPUT}/usage/{{method}}-{{number}}.tsv"
    priority: get_job_priority
    conda:
        ENVIRONMENT
    threads: 1
    params:
        output_directory=get_output_directory,
    message:
        "Fitting and scoring {wildcards.method}, job {wildcards.number}"
    script:
        "../scripts/fit.py"


rule report:
    input:
        rules.plan.output,
        list_finished_jobs,
    output:
        str(RUN.summary_path),
        [f"{OUTPUT}/{name}" for name in RESULT_FILES],
        report(f"{OUTPUT}/report.md", category="Report"),
        report(directory(f"{OUTPUT}/tables"), patterns=["{name}"], category="Tables"),
        report(directory(f"{OUTPUT}/figures"), patterns=["{name}.png"], category="Figures"),
    log:
        f"{OUTPUT}/logs/report.log",
    conda:
        ENVIRONMENT
    params:
        output_directory=get_output_directory,
    message:
        "Writing the results, tables, figures and report"
    script:
        "../scripts/report.py"
