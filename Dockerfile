ARG BASE=python:3.14-slim
FROM $BASE
# Such as [snowflake,label-studio].
ARG EXTRAS=""

RUN useradd --create-home --uid 1000 audit && install -d -o audit -m 700 /audit
COPY . /source
RUN python3 -m pip install --no-cache-dir -c /source/requirements.lock "/source$EXTRAS"

USER audit
ENV PREFECT_HOME=/audit/prefect
VOLUME /audit
WORKDIR /audit
EXPOSE 8750
ENTRYPOINT ["triage-audit"]
CMD ["serve", "--host", "0.0.0.0"]
