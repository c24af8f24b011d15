apiVersion: v2
name: secateur
description: The controller that upgrades a platform of Helm charts and deletes exactly what the new release dropped
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
