apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
  namespace: {{ .Values.namespace }}
spec:
  schedule: {{ .Values.schedule | quote }}
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: report
            image: busybox:{{ .Chart.AppVersion }}
            command: [date]
