apiVersion: v1
kind: ConfigMap
metadata: { name: "${name}" }
data: { index.html: "${greeting}" }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: "${name}" }
spec:
  replicas: ${replicas}
  selector: { matchLabels: { app: "${name}" } }
  template:
    metadata: { labels: { app: "${name}" } }
    spec:
      containers:
        - name: web
          image: ${image}
          readinessProbe: { httpGet: { port: 80 } }
          volumeMounts: [{ name: page, mountPath: /usr/share/nginx/html }]
      volumes: [{ name: page, configMap: { name: "${name}" } }]
---
apiVersion: v1
kind: Service
metadata: { name: "${name}" }
spec: { selector: { app: "${name}" }, ports: [{ port: 80 }] }
