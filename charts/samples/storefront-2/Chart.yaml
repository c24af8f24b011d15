apiVersion: v2
name: storefront
description: A sample web front end, in Go templates
version: 2.0.0
appVersion: "1.28"
