apiVersion: v2
name: wick
description: A Wick cluster whose drivers and executors are pods
version: 0.1.0
kubeVersion: ">=1.29.0-0"
