{{- range $shard := prepend .Values.shards "" }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}{{ with $shard }}-{{ . }}{{ end }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "secateur.selector" . | nindent 6 }}
      secateur.dev/shard: {{ quote $shard }}
  template:
    metadata:
      labels:
        {{- include "secateur.labels" . | nindent 8 }}
        secateur.dev/shard: {{ quote $shard }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "secateur.selector" . | nindent 12 }}
            secateur.dev/shard: {{ quote $shard }}
      containers:
      - name: controller
        image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - controller
        - --leader-elect
        - --metrics-addr={{ .Values.listenAddress }}:8080
        - --concurrency={{ .Values.concurrency }}
        - --log-format={{ .Values.log.format }}
        - --log-level={{ .Values.log.level }}
        {{- if .Values.requireServiceAccount }}
        - --require-service-account
        {{- end }}
        {{- with $shard }}
        - --shard={{ . }}
        {{- end }}
        {{- if .Values.webhook.secretName }}
        - --webhook-addr={{ .Values.listenAddress }}:8081
        - --webhook-secret-file=/etc/secateur/webhook/token
        {{- end }}
        env:
        - {name: XDG_CACHE_HOME, value: /var/cache}
        {{- with .Values.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        {{- if .Values.webhook.secretName }}
        - {name: webhook, containerPort: 8081}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: cache, mountPath: /var/cache/secateur}
        {{- if .Values.webhook.secretName }}
        - {name: webhook, mountPath: /etc/secateur/webhook, readOnly: true}
        {{- end }}
      volumes:
      - name: cache
        emptyDir: {sizeLimit: {{ .Values.cacheSize }}}
      {{- with .Values.webhook.secretName }}
      - name: webhook
        secret: {secretName: {{ quote . }}}
      {{- end }}
{{- end }}
{{- end }}
