# Airflow with pulsepath. Build from the repository's root: docker build --file docker/Dockerfile .
FROM python:3.14-slim-trixie AS build
# scikit-survival's solver has no wheel, nor on ARM has it one itself, so they are compiled here. The compilers stay out of the image.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN python -m venv /opt/venv
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY pipelines pipelines
COPY sql sql
COPY dags dags
RUN pip install --no-cache-dir uv \
    && uv pip install --python /opt/venv/bin/python --no-cache --compile-bytecode \
        --constraint constraints.txt ".[airflow,postgres,s3]"

FROM python:3.14-slim-trixie
# The lake is readable by its owner only, so this should be the id of whoever owns the project's folder.
ARG UID=1000
RUN useradd --uid "$UID" --create-home pulsepath \
    && install --directory --owner pulsepath --mode 700 /airflow
COPY --from=build /opt/venv /opt/venv
COPY dags /opt/dags
ENV PATH="/opt/venv/bin:$PATH" \
    AIRFLOW_HOME=/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/dags \
    NUMBA_CACHE_DIR=/airflow/numba \
    PULSEPATH_CONFIG=/project/pulsepath.toml
USER pulsepath
WORKDIR /project
CMD ["pulsepath", "--help"]
