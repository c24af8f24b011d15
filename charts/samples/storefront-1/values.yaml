image: nginx
replicas: 1
banner: Opening sale
