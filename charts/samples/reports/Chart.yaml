apiVersion: v2
name: reports
description: A sample batch job with a Namespace of its own
version: 1.0.0
appVersion: "1.37"
