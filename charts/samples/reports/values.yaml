namespace: shop-reports
schedule: "0 3 * * *"
