host: staging.shop.example.com
