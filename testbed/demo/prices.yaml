# Made-up prices for each hour.
currency: USD
prices:
  - {model: "*H100*", hour: 4}
  - {model: "*A100*", capacity: spot, hour: 1.1}
