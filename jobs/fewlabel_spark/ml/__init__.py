"""The methods as pyspark.ml Estimators and Models."""
