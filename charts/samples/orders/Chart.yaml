apiVersion: v2
name: orders
description: A sample service, in Tera templates
version: 1.0.0
appVersion: "7.4"
