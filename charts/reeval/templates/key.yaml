{{- if eq (include "reeval.keyMaker" .) "chart" -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "reeval.metadata" (list . "reeval-key" .Release.Namespace) | nindent 2 }}
data:
  key: {{ lookup "v1" "Secret" .Release.Namespace "reeval-key" | dig "data" "key" (randAlphaNum 64 | b64enc) | quote }}
{{- end }}
