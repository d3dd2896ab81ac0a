#!/usr/bin/env bash
printf '%s\n' "$*" | tr '[:lower:]' '[:upper:]'
