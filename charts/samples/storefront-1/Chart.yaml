apiVersion: v2
name: storefront
description: A sample web front end, in Go templates
version: 1.0.0
appVersion: "1.27"
